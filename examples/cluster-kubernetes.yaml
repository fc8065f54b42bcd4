# `envcheck cluster` on four nodes, as an Indexed Job. Pod 0 prints the verdict:
#   kubectl create secret generic envcheck --from-literal=token="$(openssl rand -hex 16)"
#   kubectl apply -f cluster-kubernetes.yaml
#   kubectl logs -f -l job-name=envcheck --prefix --tail=-1
apiVersion: v1
kind: Service
metadata:
  name: envcheck
spec:
  clusterIP: None # gives pod 0 the name envcheck-0.envcheck
  publishNotReadyAddresses: true
  selector:
    job-name: envcheck
---
apiVersion: batch/v1
kind: Job
metadata:
  name: envcheck
spec:
  completionMode: Indexed
  completions: 4 # these two and --nodes are the number of nodes
  parallelism: 4
  backoffLimitPerIndex: 0 # a pod that fails is not started again, and the others stay; from Kubernetes 1.29
  template:
    spec:
      subdomain: envcheck
      restartPolicy: Never
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity: # one pod on each node
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  job-name: envcheck
      containers:
        # Give it your job's image, NCCL variables, networks and resources: they are what is checked.
        - name: envcheck
          image: YOUR-IMAGE # with envcheck installed
          command: [envcheck, cluster, --nodes, "4", --master, envcheck-0.envcheck]
          env:
            - name: ENVCHECK_TOKEN
              valueFrom:
                secretKeyRef:
                  name: envcheck
                  key: token
          resources:
            limits:
              nvidia.com/gpu: 8
          volumeMounts:
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: shm
          emptyDir:
            medium: Memory
