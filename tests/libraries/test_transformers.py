import diffusers.models.modeling_utils
import pytest
import torch
import transformers
from library_checks import GPT, agrees_with_cpu, losses_of, small_llama, token_data


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    small_llama().save_pretrained(folder := tmp_path_factory.mktemp("llama"))
    return folder


@pytest.mark.parametrize(
    "device_map",
    [
        "ocl",
        "auto",
        0,
        {"model": "ocl:0", "lm_head": "cpu"},
        {"model": 0, "lm_head": "disk"},
    ],
    ids=str,
)
@torch.no_grad()
def test_device_maps(saved, device_map, tmp_path):
    load = transformers.AutoModelForCausalLM.from_pretrained
    model = load(saved, device_map=device_map, offload_folder=tmp_path)
    assert model.device.type == "ocl"
    tokens = torch.arange(12)[None]
    expected = load(saved)(tokens).logits
    torch.testing.assert_close(model.train()(tokens.to("ocl")).logits.cpu(), expected)


@pytest.mark.launches_nothing
def test_a_model_is_not_allocated_in_one_piece():
    with torch.device("meta"):
        model = transformers.LlamaModel(transformers.LlamaConfig(hidden_size=2**17))
    places = dict.fromkeys(model.state_dict(), "ocl")
    before = torch.ocl.memory_reserved()
    transformers.modeling_utils.caching_allocator_warmup(model, places, None)
    diffusers.models.modeling_utils._caching_allocator_warmup(model, places, torch.float32, None)
    assert torch.ocl.memory_reserved() == before


def test_the_offloaded_cache():
    def run(device):
        options = {"cache_implementation": "offloaded"} if device == "ocl" else {}
        model, prompt = small_llama().to(device), torch.arange(3, 9, device=device)[None]
        options |= {"output_logits": True, "return_dict_in_generate": True}
        return model.generate(prompt, min_new_tokens=6, max_new_tokens=6, **options).logits

    agrees_with_cpu(run)


def train(folder, resume=None, dropout=0.0, **settings):
    settings |= {"max_steps": 4, "save_steps": 2, "logging_steps": 1, "learning_rate": 1e-3}
    arguments = transformers.TrainingArguments(folder, per_device_train_batch_size=4, **settings)
    model = small_llama(attention_dropout=dropout)
    trainer = transformers.Trainer(model, arguments, train_dataset=token_data())
    trainer.train(resume_from_checkpoint=resume)
    return trainer


def test_a_default_trainer(tmp_path):
    def run(device):
        trainer = train(tmp_path, use_cpu=device == "cpu")
        assert trainer.model.device.type == device
        return losses_of(trainer), trainer.evaluate(token_data())["eval_loss"]

    agrees_with_cpu(run, rtol=1e-4, atol=0)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_a_trainer_resumes_exactly(tmp_path, precision):
    whole = train(tmp_path, dropout=0.5, **{precision: True})
    assert whole.accelerator.native_amp
    assert precision == "bf16" or whole.accelerator.scaler.is_enabled()
    resumed = train(tmp_path, str(tmp_path / "checkpoint-2"), dropout=0.5, **{precision: True})
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


@pytest.mark.downloads
@pytest.mark.parametrize(
    "choice", [{}, {"device": 0}, {"device": "ocl"}, {"device_map": "auto"}], ids=str
)
def test_text_generation(choice):
    def run(device):
        options = choice if device == "ocl" else {"device": "cpu"}
        generate = transformers.pipeline("text-generation", GPT, **options)
        assert generate.device.type == generate.model.device.type == device
        return generate("The sea is", max_new_tokens=12, do_sample=False)[0]["generated_text"]

    agrees_with_cpu(run)


@pytest.mark.downloads
def test_speech_recognition():
    seconds = torch.arange(32_000) / 16_000
    chirp = (0.3 * torch.sin(900 * seconds**2) * torch.sin(9 * seconds)).numpy()

    def run(device):
        listen = transformers.pipeline(
            "automatic-speech-recognition", "openai/whisper-tiny", device=device
        )
        return listen(chirp, generate_kwargs={"max_new_tokens": 8, "language": "en"})["text"]

    agrees_with_cpu(run)
