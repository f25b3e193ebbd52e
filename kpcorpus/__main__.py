"""`python -m kpcorpus`, which is also what `accelerate launch -m kpcorpus` needs."""

from kpcorpus.cli import main

if __name__ == "__main__":
    main()
