"""Tables of samples as instruments and spreadsheets save them, read and written back faithfully."""
