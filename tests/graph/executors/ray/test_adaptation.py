"""Fine-tuning through Ray Train, with CPU workers in place of GPUs."""

from contextlib import closing

import cv2
import numpy as np
import pytest
import torch

from scrubtrack import UserError
from scrubtrack.executors.ray.adaptation import RayAdaptation
from scrubtrack.stages.fine_tuning import FineTuningTask
from scrubtrack.store.adapted import PURPOSE, AdaptationFolder
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.cores import allowed_cores
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet


@pytest.mark.skipif(allowed_cores() < 2, reason="each replica needs a core")
def test_two_replicas_share_the_pictures_and_write_one_model(tmp_path):
    cv2.imwrite(str(file := tmp_path / "a.png"), np.eye(64, dtype=np.uint8) * 255)
    picture = LabelledPicture(
        file, (64, 64), "a", LabelledPeople.boxed(np.array([[9.0, 9, 40, 50]]))
    )
    folder, start = (
        AdaptationFolder(StoragePath.parse(tmp_path)),
        locate("demo-yolox", "detector", tmp_path),
    )
    model, heard = folder.model(1, "detector"), []
    task = FineTuningTask("detector", start, start, LabelSet(COCO_17, (picture,) * 16), 4, model)

    with folder.working(), closing(RayAdaptation(None, "cpu", folder, 2)) as executor:
        with pytest.raises(UserError, match="does not see"):
            list(executor.map([lambda context: context.device]))
        (folder.root / PURPOSE).write(b"")
        assert list(executor.map([lambda context: context.device])) == ["cpu"]
        executor.fine_tune(task, lambda done, steps, loss: heard.append((done, steps)))

    assert heard[-1] == (2, 2)  # four batches in all
    before, after = (Checkpoint.read(each).weights for each in (start, model.files("detector")))
    name = "bbox_head.multi_level_conv_obj.0.weight"
    assert not torch.equal(before[name].float(), after[name].float())
    assert not folder.scratch.exists()
