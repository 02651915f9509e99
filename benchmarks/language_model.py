"""Times a Llama model in a GGUF file, beside llama.cpp if its llama-bench is on the PATH."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gguf_models
import torch
import transformers

from torch_ocl import ocl
from torch_ocl.cli.chat.decoder import Decoder

GIB = 2**30
# The first steps compile and record.
WARM_STEPS = 3


@torch.no_grad()
def measure(file: Path, arguments: argparse.Namespace) -> list[float]:
    """Tokens a second in the prompt and in decoding."""
    dtype = torch.float32 if ocl.get_device_properties().kind == "CPU" else torch.float16
    model = transformers.AutoModelForCausalLM.from_pretrained(
        file.parent, gguf_file=file.name, device_map="ocl", dtype=dtype
    )
    decoder = Decoder(model, arguments.length, 0, not arguments.eager)
    tokens = decoder.continuation([1] * arguments.context)
    times, launches = [time.perf_counter()], [0]
    for _ in itertools.islice(tokens, WARM_STEPS + arguments.tokens):
        times.append(time.perf_counter())
        launches.append(ocl.launch_count())
    print(
        f"first token after {times[1] - times[0]:.1f} s, second after {times[2] - times[0]:.1f} s"
    )
    print(f"{launches[-1] - launches[-2]} launches for a token")
    peak, stored = ocl.max_memory_reserved() / GIB, file.stat().st_size / GIB
    print(f"{peak:.2f} GiB on the device at most, {stored:.2f} in the file")

    prompt, seconds = torch.ones(1, arguments.prompt, dtype=torch.long, device="ocl"), []
    for _ in range(3):
        start = time.perf_counter()
        if not model(prompt, logits_to_keep=1).logits.isfinite().all():
            sys.exit("The logits are not finite.")
        seconds.append(time.perf_counter() - start)
    return [arguments.prompt / min(seconds), arguments.tokens / (times[-1] - times[WARM_STEPS])]


def measure_rival(file: Path, arguments: argparse.Namespace) -> list[float]:
    sizes = ["-p", str(arguments.prompt), "-n", str(arguments.tokens)]
    command = ["llama-bench", "-m", str(file), *sizes, "-r", "2", "-o", "json"]
    rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"llama.cpp: {rows[0]['backends']}, {rows[0]['gpu_info'] or rows[0]['cpu_info']}")
    return [row["avg_ts"] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    size = "1b" if ocl.get_device_properties().kind == "CPU" else "7b"
    add("--size", choices=list(gguf_models.SHAPES), default=size)
    add("--mix", choices=gguf_models.MIXES, default="q4_k_m")
    add("--prompt", type=int, default=512, help="tokens in the timed prompt")
    add("--tokens", type=int, default=128, help="timed steps of decoding")
    add("--context", type=int, default=1, help="tokens before those; llama.cpp has none")
    add("--eager", action="store_true", help="do not compile")
    arguments = parser.parse_args()
    arguments.length = arguments.context + WARM_STEPS + arguments.tokens
    print(f"ocl: {ocl.get_device_name()}")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.gguf")
        gguf_models.write(file, gguf_models.SHAPES[arguments.size], arguments.mix)
        rivals = measure_rival(file, arguments) if shutil.which("llama-bench") else None
        ours = measure(file, arguments)
    for i, work in enumerate(("prompt", "decoding")):
        beside = f", {ours[i] / rivals[i]:.2f} of llama.cpp's {rivals[i]:.1f}" if rivals else ""
        print(f"{work}: {ours[i]:.1f} tokens a second{beside}")


if __name__ == "__main__":
    main()
