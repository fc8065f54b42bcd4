"""Read what a project would install, from its folder or one of its files. Nothing of the project is run."""
