"""Examples for the classifier, from IDX files, folders of images, NumPy files and tables."""
