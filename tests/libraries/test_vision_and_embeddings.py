import pytest
import timm
import torch
from library_checks import ENCODER, SENTENCES, agrees_with_cpu
from sentence_transformers import SentenceTransformer

pytestmark = pytest.mark.downloads


def test_sentence_embeddings():
    def run(device):
        model = SentenceTransformer(ENCODER, device=None if device == "ocl" else device)
        assert model.device.type == device
        return model.encode(SENTENCES)

    agrees_with_cpu(run)


@torch.no_grad()
def test_timm():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    images = torch.rand(2, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    agrees_with_cpu(lambda device: model.to(device)(images.to(device)).softmax(1))
