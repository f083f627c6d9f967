"""A YOLOX of 0.56 M parameters. The weights beside this know simulated rooms and nothing else."""

model = {
    "type": "YOLOX",
    "data_preprocessor": {"type": "DetDataPreprocessor"},
    "backbone": {"type": "CSPDarknet", "deepen_factor": 0.33, "widen_factor": 0.125},
    "neck": {
        "type": "YOLOXPAFPN",
        "in_channels": [32, 64, 128],
        "out_channels": 32,
        "num_csp_blocks": 1,
    },
    "bbox_head": {"type": "YOLOXHead", "num_classes": 1, "in_channels": 32, "feat_channels": 32},
}
test_dataloader = {"dataset": {"pipeline": [{"type": "Resize", "scale": (320, 320)}]}}
