import os

import PIL.Image
import PIL.ImageDraw
import pytest
import torch
from library_checks import agrees_with_cpu

os.environ["YOLO_OFFLINE"] = "1"

SIZE = 64


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    os.environ["YOLO_CONFIG_DIR"] = str(tmp_path_factory.mktemp("settings"))
    import ultralytics

    return ultralytics


@pytest.fixture
def squares(tmp_path):
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    for i in range(4):
        image = PIL.Image.effect_mandelbrot((SIZE, SIZE), (-2, -1, i / 4, 1), 50).convert("RGB")
        PIL.ImageDraw.Draw(image).rectangle((8 * i, 16, 8 * i + 32, 48), "red")
        image.save(tmp_path / f"images/{i}.png")
        (tmp_path / f"labels/{i}.txt").write_text(f"0 {(8 * i + 16) / SIZE} 0.5 0.5 0.5")
    (tmp_path / "data.yaml").write_text("{train: images, val: images, names: [square]}")
    return tmp_path


def train(ultralytics, folder, **settings):
    torch.manual_seed(0)
    model = ultralytics.YOLO("yolov8n.yaml")
    settings |= {"imgsz": SIZE, "epochs": 1, "batch": 4, "workers": 0, "plots": False}
    model.train(data=folder / "data.yaml", project=folder, **settings)
    return model


@pytest.mark.slow
def test_training_and_prediction(ultralytics, squares):
    def losses(device):
        models[device] = train(ultralytics, squares, device=device, amp=False)
        assert models[device].trainer.device.type == device
        return models[device].trainer.tloss

    def boxes(device):
        model = ultralytics.YOLO(models["cpu"].trainer.last)
        (result,) = model(squares / "images/0.png", device=device, conf=1e-6, max_det=1000)
        assert len(result.boxes) > 0
        return result.boxes.data.sort(0).values

    models = {}
    agrees_with_cpu(losses, rtol=1e-3, atol=0)
    agrees_with_cpu(boxes, rtol=0, atol=1e-3)


@pytest.mark.slow
def test_the_default_is_this_device_with_loss_scaling(ultralytics, squares, monkeypatch):
    # That check downloads another model.
    monkeypatch.setattr("ultralytics.engine.trainer.check_amp", lambda _: True)
    trainer = train(ultralytics, squares).trainer
    assert trainer.device.type == "ocl"
    assert trainer.scaler.is_enabled()
