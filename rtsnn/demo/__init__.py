"""`rtsnn demo`: generated signals through real daemons."""
