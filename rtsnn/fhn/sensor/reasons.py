"""Why a sample was cleaned or left as it came."""

NOISY = 0  # it was cleaned
OPENING = 1  # too few samples to know the noise
FLAT = 2  # in or soon after a flat spell
ONE_WAY = 3  # a total or a ramp
STEPPED = 4  # codes or counts
UNEXPLAINED = 5  # the network would have moved it further than the noise floor allows
COUNT = 6

# These are not counted.
MISSING = 6
REPEATED = 7  # the last reading again, which gets the last output again
PASSING = 8  # too large to work with, or of a reference channel
