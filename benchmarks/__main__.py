"""Time everything, one benchmark after another, and print the tables of docs/speed.md. Keep the machine quiet."""

import argparse
import subprocess
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR", help="the public data; see docs/speed.md")
    for peer in "brian2", "nest":
        parser.add_argument(f"--{peer}-python", default=sys.executable, metavar="PATH", help=f"a Python with {peer}")
    args = parser.parse_args()
    data = ["--data", args.data]
    benchmarks = {
        "denoiser": ["--brian2-python", args.brian2_python],
        "audio": data,
        "denoiser_matrix": [],
        "daemon": [],
        "monitor": [],
        "classifier": [*data, "--nest-python", args.nest_python],
        "classifier_matrix": data,
        "listening": data,
        "files": [],
        "formats": [],
        "packed": [],
    }
    for name, flags in benchmarks.items():
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.speed.{name}", *flags], check=True)


if __name__ == "__main__":
    main()
