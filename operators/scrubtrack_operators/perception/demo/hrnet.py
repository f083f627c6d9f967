"""An HRNet of 0.76 M parameters. The weights beside this know simulated rooms and nothing else."""

model = {
    "type": "TopdownPoseEstimator",
    "data_preprocessor": {
        "type": "PoseDataPreprocessor",
        "mean": [123.675, 116.28, 103.53],
        "std": [58.395, 57.12, 57.375],
        "bgr_to_rgb": True,
    },
    "backbone": {
        "type": "HRNet",
        "extra": {
            f"stage{branches}": {
                "num_modules": 1,
                "num_branches": branches,
                "block": "BASIC",
                "num_blocks": (1,) * branches,
                "num_channels": (24, 48, 72, 96)[:branches],
            }
            for branches in (1, 2, 3, 4)
        },
    },
    "head": {
        "type": "HeatmapHead",
        "in_channels": 24,
        "out_channels": 17,
        "deconv_out_channels": None,
        "decoder": {
            "type": "MSRAHeatmap",
            "input_size": (96, 128),
            "heatmap_size": (24, 32),
            "sigma": 1.5,
            "unbiased": True,
            "blur_kernel_size": 3,
        },
    },
}
