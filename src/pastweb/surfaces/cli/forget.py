import argparse


def set_up(parser: argparse.ArgumentParser) -> None:
    pass
