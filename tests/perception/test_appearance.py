from itertools import combinations

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.appearance import Embedder, fetch_weights
from tests.shared import shared

# The man and the woman in the first picture of balance_pair: YOLOX's boxes, model-labelled.
PEOPLE = {
    "cam01": [(262, 365, 572, 1155), (539, 784, 961, 1789)],
    "cam02": [(417, 426, 741, 1130), (36, 625, 362, 1476)],
    "cam03": [(477, 420, 801, 1329), (165, 493, 359, 1039)],
    "cam04": [(132, 468, 684, 1412), (637, 390, 947, 949)],
}


@pytest.fixture(scope="module")
def embedder(pytestconfig):
    try:
        weights = fetch_weights(pytestconfig.cache.mkdir("resnet18"))
    except UserError as error:
        pytest.skip(f"needs Hugging Face: {error}")
    return Embedder(weights, threads=1)


def test_a_file_that_is_not_the_model_is_refused(tmp_path):
    (tmp_path / "notes").write_text("not a model")
    with pytest.raises(UserError, match="notes does not hold the weights"):
        Embedder(tmp_path / "notes", threads=1)


def test_an_embedding_is_a_unit_vector_of_its_own_pixels_or_nan(embedder):
    picture = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    boxes = np.array([(-50, 20, 80, 999), (400, 0, 500, 90), (0, 0, 90, np.nan), (9, 9, 99, 99)])
    embeddings = embedder.embed(picture, boxes)
    assert_allclose(np.linalg.norm(embeddings, axis=1), [1, np.nan, np.nan, 1], rtol=1e-5)
    alone = embedder.embed(picture[20:, :80], np.array([(0, 0, 80, 180.0)]))
    assert_allclose(embeddings[:1], alone, atol=1e-5)
    assert embedder.embed(picture, np.empty((0, 4))).shape == (0, 512)


def test_real_people_are_told_apart_between_every_two_cameras(embedder):
    embeddings = []
    for camera, boxes in PEOPLE.items():
        with av.open(shared(f"data/balance_pair/{camera}.mp4")) as video:
            picture = next(video.decode(video=0)).to_ndarray(format="bgr24")
        embeddings.append(embedder.embed(picture, np.array(boxes, float)))
    for here, there in combinations(embeddings, 2):
        distance = cdist(here, there)
        assert distance.trace() < distance[::-1].trace()
