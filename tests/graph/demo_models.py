"""The demo's detector, as somebody else might have trained it."""

from pathlib import Path

import torch

from scrubtrack_operators.perception.catalogue import locate


def three_classes(folder):
    """It takes RGB, and has people as the second of three classes. Its boxes are the demo's own."""
    files = locate("demo-yolox", "detector", Path())
    weights = torch.load(files.weights)["state_dict"]
    for name, weight in weights.items():
        if "conv_cls" in name:
            never = torch.full_like(weight, -20.0 if name.endswith("bias") else 0.0)
            weights[name] = torch.cat([never, weight, never])
    stem = "backbone.stem.conv.conv.weight"
    weights[stem] = weights[stem].unflatten(1, (4, 3)).flip(2).flatten(1, 2)
    meta = {"dataset_meta": {"classes": ("lamp", "person", "table")}}
    torch.save({"state_dict": weights, "meta": meta}, folder / "three.pth")
    changes = (
        'model["bbox_head"]["num_classes"] = 3\nmodel["data_preprocessor"]["bgr_to_rgb"] = True\n'
    )
    (folder / "three.py").write_text(files.configs[0].read_text() + changes)
    return f"{folder / 'three.py'},{folder / 'three.pth'}"
