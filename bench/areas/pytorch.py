"""ResNet-50 through torch.compile, for its values and its time."""

from collections.abc import Iterator

from harness import Figure, peer


def figures() -> Iterator[Figure]:
    run = peer("oracles", "pytorch_resnet.py").result
    for name, seconds in run["compiled_s"].items():
        detail = f"eager takes {run['eager_s']:.2f} s"
        yield Figure(f"ResNet-50 at batch 1 in {name}, once compiled", seconds, "s", at_most=5, detail=detail)
