"""Model files pass between Python and the command, and the documented examples run."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import simmatch


@pytest.mark.parametrize("kind", [simmatch.StreamingPCA, simmatch.SoftClustering])
def test_the_command_and_python_share_models(kind, root, digits, tmp_path):
    def command(words):
        program = os.environ.get("SIMMATCH", root / "target/debug/simmatch")
        subprocess.run([program, *words.split()], cwd=tmp_path, check=True)

    X = digits[0]
    np.save(tmp_path / "x.npy", X)
    model = kind(3, random_state=0).fit(X)
    model.save(tmp_path / "model.safetensors")
    command("transform model.safetensors x.npy --out y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), model.transform(X), atol=1e-9)

    command(f"fit x.npy -k 3 --method {kind._method} --out fit")
    loaded = simmatch.load(tmp_path / "fit")
    assert type(loaded) is kind
    np.testing.assert_allclose(loaded.components_, model.components_, atol=1e-9)
    arrays = safetensors.numpy.load_file(tmp_path / "fit/model.safetensors")
    assert (arrays["result.components"] == loaded.components_).all()


def test_every_stored_model_opens(root):
    folder = root / "crates/simmatch-cli/tests/version-1"
    X, paths = np.load(folder / "samples.npy")[:20], list(folder.glob("*.safetensors"))
    assert len(paths) > len(simmatch.methods())
    for path in paths:
        expected = np.load(path.with_suffix(".npy"))
        error = np.linalg.norm(simmatch.load(path).transform(X) - expected)
        assert error < 2e-3 * np.linalg.norm(expected), path.name


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual(page, root, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
    (tmp_path / "experiments").symlink_to(root / "experiments")
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_example_script(root, tmp_path):
    script = root / "crates/simmatch-py/examples/plot_recording.py"
    recording, figure = root / "experiments/data/optdigits_1797.csv", tmp_path / "figure.png"
    subprocess.run([sys.executable, script, recording, figure, "64"], check=True)
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_the_columns_of_a_second_input_must_keep_their_order(tmp_path):
    a, b = np.random.default_rng(0).standard_normal((2, 300, 3))
    X, view = pd.DataFrame(a, columns=list("abc")), pd.DataFrame(b, columns=list("def"))
    fitted = simmatch.Network("cca", 1, random_state=0).fit(X, view=view)
    fitted.save(tmp_path / "model")
    for model in [fitted, simmatch.load(tmp_path / "model")]:
        assert np.array_equal(model.transform(X, view=view), fitted.transform(X, view=b))
        for first, second in [(X.iloc[:, ::-1], view), (X, view.iloc[:, ::-1])]:
            with pytest.raises(ValueError, match="same order"):
                model.transform(first, view=second)
    with pytest.raises(ValueError, match="same order"):
        simmatch.Network("contrastive", 1).fit(X, background=X.iloc[:, ::-1])
