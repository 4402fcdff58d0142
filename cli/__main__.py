"""python -m judgeflow.cli"""

from judgeflow.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
