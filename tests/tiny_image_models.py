"""Randomly weighted DINOv2, SigLIP and SAM 2 models of a few thousand parameters, saved as the hub has them."""

import json
import string

import pytest

WORDS = ["<pad>", "</s>", "<unk>", "a", "an", "photo", "of", "teapot", "dumbbell", "mug", "ball", "round", "long"]
LETTERS = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *"▁.,", *string.ascii_letters]
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_DINOV2 = _SIZES | {"image_size": 84, "patch_size": 7, "initializer_range": 0.1}


def save_tiny_model(kind, folder):
    """`kind` is dinov2, dinov2_with_registers, siglip or siglip2."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    if kind == "dinov2":
        model = transformers.Dinov2Model(transformers.Dinov2Config(**_DINOV2))
    elif kind == "dinov2_with_registers":
        model = transformers.Dinov2WithRegistersModel(transformers.Dinov2WithRegistersConfig(**_DINOV2))
        torch.nn.init.normal_(model.embeddings.register_tokens)
    else:
        words, length = (WORDS, 12) if kind == "siglip" else (LETTERS, 40)
        text = {"vocab_size": len(words), "max_position_embeddings": length, "pad_token_id": 1}
        config = transformers.SiglipConfig(
            text_config=_SIZES | text | {"intermediate_size": 64, "bos_token_id": None, "eos_token_id": 1},
            vision_config=_SIZES | {"intermediate_size": 64, "image_size": 48, "patch_size": 8},
        )
        model = transformers.SiglipModel(config)
    model.save_pretrained(folder)
    if kind.startswith("siglip"):
        (_save_words if kind == "siglip" else _save_letters)(folder)
    return str(folder)


def save_tiny_sam(folder):
    """It has each kind of block: windowed, padded, pooling and global."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    backbone = transformers.Sam2HieraDetConfig(
        hidden_size=8,
        embed_dim_per_stage=[8, 16, 32, 64],
        blocks_per_stage=[1, 1, 2, 1],
        global_attention_blocks=[3],
        window_size_per_stage=[8, 6, 4, 2],
        initializer_range=0.2,
    )
    vision = transformers.Sam2VisionConfig(
        backbone_config=backbone,
        backbone_channel_list=[64, 32, 16, 8],
        backbone_feature_sizes=[[16, 16], [8, 8], [4, 4]],
        fpn_hidden_size=32,
        initializer_range=0.2,
    )
    config = transformers.Sam2Config(
        vision_config=vision,
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config=_SIZES | {"mlp_dim": 32, "iou_head_hidden_dim": 32},
        initializer_range=0.2,
    )
    model = transformers.Sam2Model(config)
    for name, weights in model.named_parameters():
        if "pos_embed" in name or "no_memory" in name:  # they start as zeros, which would hide their misuse
            torch.nn.init.normal_(weights.data)
    model.save_pretrained(folder)
    return str(folder)


def _save_words(folder):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))


def _save_letters(folder):
    """Gemma's kind of tokenizer, which keeps case, and pads with another id than the model's config says."""
    from tokenizers import Tokenizer, models, normalizers, processors

    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(LETTERS)}, [], unk_token="<unk>"))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"pad_token": "<pad>", "padding_side": "right", "add_bos_token": False, "add_eos_token": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
