"""What makes `rtsnn/listener/phones.npy`."""
