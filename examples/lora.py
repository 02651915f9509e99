"""Fine-tunes a language model on a text file with LoRA, and saves the adapter."""

import argparse
import sys
from pathlib import Path

import datasets
import peft
import transformers
import trl

import torch_ocl  # noqa: F401


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("text", type=Path, help="a UTF-8 file with one example in each line")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub name or a folder")
    add("--output", default="adapter", help="a folder for the adapter and its checkpoints")
    add("--steps", type=int, default=100)
    add("--rate", type=float, default=1e-3, help="the learning rate")
    add("--resume", action="store_true", help="go on from the last checkpoint")
    add("--prompt", help="a text for the tuned model to continue")
    return parser.parse_args()


def read_examples(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"Could not read {path} as UTF-8 text: {error}")
    if "\0" in text:
        sys.exit(f"{path} has zero bytes. Save it as UTF-8.")
    examples = [line.strip() for line in text.split("\n") if line.strip()]
    if not examples:
        sys.exit(f"{path} has no text.")
    return examples


def main() -> None:
    arguments = parse_arguments()
    examples = read_examples(arguments.text)
    settings = trl.SFTConfig(
        arguments.output,
        max_steps=arguments.steps,
        learning_rate=arguments.rate,
        per_device_train_batch_size=4,
        save_steps=50,
    )
    trainer = trl.SFTTrainer(
        arguments.model,
        settings,
        train_dataset=datasets.Dataset.from_dict({"text": examples}),
        peft_config=peft.LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"),
    )
    trainer.train(resume_from_checkpoint=arguments.resume)
    trainer.save_model()
    print(f"Saved the adapter in {arguments.output}")

    if arguments.prompt:
        generate = transformers.pipeline(
            "text-generation", trainer.model.eval(), tokenizer=trainer.processing_class
        )
        print(generate(arguments.prompt, max_new_tokens=30, do_sample=False)[0]["generated_text"])


if __name__ == "__main__":
    main()
