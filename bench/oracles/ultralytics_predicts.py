"""An untrained YOLO predicts on a blank picture. Nothing is downloaded."""

import os

os.environ.update(YOLO_OFFLINE="True", YOLO_AUTOINSTALL="false")
import numpy
from ultralytics import YOLO

YOLO("yolov8n.yaml").predict(numpy.zeros((64, 64, 3), "uint8"), imgsz=64, device="cpu", verbose=False)
