"""Full-size models, with the batches that people give them. They are built on the `meta` device,
so they have no weights. Each function returns a step to record."""

import functools

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves, tree_map_only

F16, BF16 = torch.float16, torch.bfloat16


def _step(model, inputs, dtype=torch.float32, trains=True, channels_last=False, loss=None):
    def convert(tensor):
        is_image = channels_last and tensor.dim() == 4
        tensor = tensor.to(dtype) if tensor.is_floating_point() else tensor
        return tensor.contiguous(memory_format=torch.channels_last) if is_image else tensor

    model._apply(convert).train(trains)
    inputs = tree_map_only(torch.Tensor, convert, inputs)

    def step():
        with torch.set_grad_enabled(trains):
            results = model(**inputs) if isinstance(inputs, dict) else model(inputs)
            if trains:
                (loss or _any_loss)(results).backward()

    return step


def _any_loss(results):
    if getattr(results, "loss", None) is not None:
        return results.loss
    outputs = [it for it in tree_leaves(results) if getattr(it, "requires_grad", False)]
    return sum(F.mse_loss(output, torch.empty_like(output)) for output in outputs)


def _class_loss(results):
    scores = tree_leaves(results)[0]
    return F.cross_entropy(scores, torch.empty_like(scores[:, 0], dtype=torch.long))


def _tokens(*shape):
    return torch.empty(shape, dtype=torch.long)


def _torchvision(name, shape=(32, 3, 224, 224), built_with=None, **options):
    import torchvision

    model = torchvision.models.get_model(name, **(built_with or {}))
    return _step(model, torch.empty(shape), loss=_class_loss, **options)


def _retinanet():
    """Up to the boxes, whose number depends on the data."""
    import torchvision

    model = torchvision.models.get_model("retinanet_resnet50_fpn_v2")
    model.forward = lambda images: model.head(list(model.backbone(images).values()))
    return _step(model, torch.empty(2, 3, 800, 1088))


def _raft():
    import torchvision

    frames = {name: torch.empty(1, 3, 368, 496) for name in ("image1", "image2")}
    return _step(torchvision.models.get_model("raft_large"), frames | {"num_flow_updates": 2})


def _timm(name, batch=16, **options):
    import timm

    model = timm.create_model(name)
    images = torch.empty(batch, *model.pretrained_cfg["input_size"])
    return _step(model, images, loss=_class_loss, **options)


def _transformer(name, config):
    import transformers

    kind = getattr(transformers, name)
    return kind(kind.config_class(**config))


def _transformers(name, inputs, config=None, **options):
    return _step(_transformer(name, config or {}), inputs(), **options)


def _text(batch, length, is_padded=False):
    names = ["input_ids", "labels"] + ["attention_mask"] * is_padded
    return lambda: {name: _tokens(batch, length) for name in names}


def _generation(name, config, dtype, prompt):
    model, ids = _transformer(name, config).to(dtype).eval(), _tokens(1, prompt)

    @torch.no_grad()
    def step():
        results = model(ids, logits_to_keep=1)
        model(results.logits.argmax(-1), past_key_values=results.past_key_values)

    return step


def _decoder(vocabulary, width, inner, layers, heads, key_heads, **more):
    sizes = {"vocab_size": vocabulary, "hidden_size": width, "intermediate_size": inner}
    counts = {"num_attention_heads": heads, "num_key_value_heads": key_heads}
    return sizes | counts | {"num_hidden_layers": layers} | more


def _diffusers(name, inputs, config=None, **options):
    import diffusers

    return _step(getattr(diffusers, name)(**config or {}), inputs(), **options)


def _shaped(**shapes):
    return lambda: {name: torch.empty(shape) for name, shape in shapes.items()}


def _with_tokens(inputs, **shapes):
    return lambda: inputs() | {name: _tokens(*shape) for name, shape in shapes.items()}


TINY_LLAMA = _decoder(32000, 2048, 5632, 22, 32, 4)
QWEN3 = _decoder(151936, 1024, 3072, 28, 16, 8, head_dim=128, tie_word_embeddings=True)
AUTOENCODER = {
    "block_out_channels": (128, 256, 512, 512),
    "down_block_types": ["DownEncoderBlock2D"] * 4,
    "up_block_types": ["UpDecoderBlock2D"] * 4,
    "layers_per_block": 2,
}
DENOISING = _shaped(sample=(2, 4, 64, 64), timestep=(2,), encoder_hidden_states=(2, 77, 768))
NO_BACKBONE = {"weights_backbone": None}

vision, timm, hf, diffusion = (
    functools.partial(functools.partial, it)
    for it in (_torchvision, _timm, _transformers, _diffusers)
)
generation = functools.partial(functools.partial, _generation)

# After a slash comes another way to run the same model.
MODELS = {
    "torchvision.resnet50": vision("resnet50"),
    "torchvision.resnet50/half": vision("resnet50", dtype=F16, channels_last=True),
    "torchvision.resnet50/one": vision("resnet50", (1, 3, 224, 224), trains=False),
    "torchvision.alexnet": vision("alexnet", (64, 3, 224, 224)),
    "torchvision.vgg16": vision("vgg16", (8, 3, 224, 224)),
    "torchvision.resnext50": vision("resnext50_32x4d", (16, 3, 224, 224)),
    "torchvision.densenet121": vision("densenet121", (8, 3, 224, 224)),
    "torchvision.inception_v3": vision("inception_v3", (16, 3, 299, 299), {"init_weights": False}),
    "torchvision.squeezenet": vision("squeezenet1_1"),
    "torchvision.shufflenet_v2": vision("shufflenet_v2_x1_0"),
    "torchvision.mobilenet_v2": vision("mobilenet_v2", channels_last=True),
    "torchvision.mobilenet_v3": vision("mobilenet_v3_large"),
    "torchvision.efficientnet_b0": vision("efficientnet_b0", (16, 3, 224, 224)),
    "torchvision.convnext_tiny": vision("convnext_tiny", (16, 3, 224, 224)),
    "torchvision.vit_b_16": vision("vit_b_16", (16, 3, 224, 224)),
    "torchvision.swin_t": vision("swin_t", (8, 3, 224, 224)),
    "torchvision.deeplab_v3": vision("deeplabv3_resnet50", (2, 3, 520, 520), NO_BACKBONE),
    "torchvision.r2plus1d": vision("r2plus1d_18", (2, 3, 16, 112, 112)),
    "torchvision.retinanet": _retinanet,
    "torchvision.raft": _raft,
    "timm.convnextv2": timm("convnextv2_nano", dtype=BF16),
    "timm.efficientnetv2": timm("tf_efficientnetv2_b0"),
    "timm.resnest": timm("resnest26d"),
    "timm.nfnet": timm("dm_nfnet_f0", 8),
    "timm.mixer": timm("mixer_b16_224"),
    "timm.maxvit": timm("maxvit_tiny_tf_224", 4),
    "timm.mobilevit": timm("mobilevit_s", 8),
    "timm.xcit": timm("xcit_small_12_p16_224"),
    "timm.eva02": timm("eva02_small_patch14_224", dtype=F16),
    "timm.poolformer": timm("poolformer_s12"),
    "timm.volo": timm("volo_d1_224", 8),
    "transformers.bert": hf("BertForMaskedLM", _text(8, 128, is_padded=True)),
    "transformers.gpt2": hf("GPT2LMHeadModel", _text(2, 1024)),
    "transformers.gpt2/generation": generation("GPT2LMHeadModel", {}, torch.float32, 301),
    "transformers.t5": hf(
        "T5ForConditionalGeneration", _text(4, 200), {"decoder_start_token_id": 0}
    ),
    "transformers.deberta_v2": hf(
        "DebertaV2ForMaskedLM", _text(2, 256), {"relative_attention": True}
    ),
    "transformers.tiny_llama": hf("LlamaForCausalLM", _text(1, 1024), TINY_LLAMA, dtype=BF16),
    "transformers.qwen3/generation": generation("Qwen3ForCausalLM", QWEN3, F16, 1500),
    "transformers.mistral/generation": generation("MistralForCausalLM", {}, BF16, 77),
    "transformers.whisper": hf(
        "WhisperForConditionalGeneration",
        _with_tokens(_shaped(input_features=(2, 80, 3000)), decoder_input_ids=(2, 60)),
    ),
    "transformers.wav2vec2": hf(
        "Wav2Vec2Model", _shaped(input_values=(2, 80000)), {"mask_time_prob": 0.0, "layerdrop": 0.0}
    ),
    "transformers.clip": hf(
        "CLIPModel", _with_tokens(_shaped(pixel_values=(16, 3, 224, 224)), input_ids=(16, 77))
    ),
    "transformers.segformer": hf(
        "SegformerForSemanticSegmentation",
        _with_tokens(_shaped(pixel_values=(2, 3, 512, 512)), labels=(2, 512, 512)),
        {"num_labels": 150},
    ),
    "transformers.speecht5_vocoder": hf("SpeechT5HifiGan", _shaped(spectrogram=(2, 200, 80))),
    "diffusers.stable_diffusion": diffusion(
        "UNet2DConditionModel", DENOISING, {"cross_attention_dim": 768}, dtype=F16
    ),
    "diffusers.autoencoder": diffusion(
        "AutoencoderKL", _shaped(sample=(1, 3, 256, 256)), AUTOENCODER
    ),
    "diffusers.ddpm": diffusion("UNet2DModel", _shaped(sample=(4, 3, 64, 64), timestep=(4,))),
    "diffusers.dit": diffusion(
        "DiTTransformer2DModel",
        _with_tokens(_shaped(hidden_states=(4, 4, 32, 32), timestep=(4,)), class_labels=(4,)),
    ),
}
