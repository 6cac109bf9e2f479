"""make_models.py DIRECTORY LLAMA_CPP_SOURCE TOKENS MODEL_TYPE...

Run by the Python that has transformers. For each type it saves a small model with random weights, converts it with
llama.cpp's converter if that can, and writes what transformers holds after two sequences of TOKENS.
"""

import inspect
import json
import sys
from pathlib import Path

import torch
import transformers

TOP, SOURCE, TOKENS = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
sys.path[:0] = [SOURCE, f"{SOURCE}/gguf-py"]
# No two sizes are alike, so that taking one for another shows.
SMALL = {
    256: "hidden_size n_embd d_model word_embed_proj_dim",
    8: "num_attention_heads n_head n_heads num_heads encoder_attention_heads decoder_attention_heads mamba_n_heads "
    "mamba_num_heads linear_num_value_heads",
    2: "num_key_value_heads num_experts_per_tok n_groups mamba_n_groups linear_num_key_heads encoder_layers "
    "num_kv_shared_layers",
    64: "head_dim d_kv mamba_head_dim mamba_d_head linear_value_head_dim moe_intermediate_size qk_nope_head_dim "
    "shared_expert_intermediate_size moe_shared_expert_intermediate_size shared_intermediate_size v_head_dim",
    12: "num_hidden_layers n_layer n_layers num_layers decoder_layers num_decoder_layers",
    160: "intermediate_size intermediate_size_mlp ffn_dim encoder_ffn_dim decoder_ffn_dim d_ff",
    4: "num_experts num_local_experts n_routed_experts",
    1: "n_group topk_group bos_token_id eos_token_id decoder_start_token_id",
    0: "pad_token_id num_nextn_predict_layers",
    32: "qk_rope_head_dim linear_key_head_dim state_size ssm_state_size mamba_d_state rotary_dim "
    "mamba_chunk_size chunk_size",
    96: "kv_lora_rank q_lora_rank",
    512: "vocab_size vocab_size_per_layer_input mamba_d_ssm",
    300: "sliding_window attention_chunk_size",
    2048: "max_position_embeddings n_positions max_seq_len max_target_positions",
}
MIXED = ["linear_attention", "full_attention", "linear_attention"] * 4
OWN = {
    "bamba": {"attn_layer_indices": [1, 5]},
    "falcon": {"num_kv_heads": 1},
    "falcon_mamba": {"intermediate_size": 512},
    "granitemoehybrid": {"layer_types": MIXED},
    "lfm2": {"layer_types": [kind.replace("linear_attention", "conv") for kind in MIXED]},
    "lfm2_moe": {"layer_types": [kind.replace("linear_attention", "conv") for kind in MIXED]},
    "gemma3n_text": {"num_hidden_layers": 25, "num_kv_shared_layers": 5},
    "gemma4_text": {
        "num_experts": None,
        "moe_intermediate_size": None,
        "num_hidden_layers": 18,
        "num_kv_shared_layers": 6,
    },
    "glm": {"head_dim": 32},
    "glm4_moe": {"num_nextn_predict_layers": 0},
    "phi": {"num_key_value_heads": 8, "intermediate_size": 1024},
    "nemotron": {"head_dim": 32},
    "olmoe": {"num_key_value_heads": 8},
    **{name: {"linear_key_head_dim": 64} for name in ("qwen3_next", "qwen3_5_text", "qwen3_5_moe_text")},
    "hunyuan_v1_moe": {"moe_topk": 2},
    "nemotron_h": {"layers_block_type": ["linear_attention", "moe", "full_attention", "moe"] * 3},
    "qwen2_vl_text": {"rope_parameters": {"rope_type": "default", "mrope_section": [4, 6, 6]}},
    "qwen2_5_vl_text": {"rope_parameters": {"rope_type": "default", "mrope_section": [4, 6, 6]}},
    "qwen3": {"use_sliding_window": True, "max_window_layers": 9},
    **{name: {"num_key_value_heads": 8} for name in ("deepseek_v2", "deepseek_v3", "glm4_moe_lite")},
}
# Keys of published configs that transformers no longer writes, and that the converter wants.
FOR_CONVERTER = {
    "gpt2": {"n_ctx": 2048},
    "gpt_neox": {"rotary_pct": 0.25},
    "cohere2": {"rotary_pct": 1.0},
    "minimax_m2": {"rotary_dim": 32, "scoring_func": "sigmoid"},
    "falcon_h1": {"head_dim": 32},
    "glm4_moe_lite": {"first_k_dense_replace": 1},
    "nemotron_h": {"rms_norm_eps": 1e-5},
    "granitemoehybrid": {"layer_types": ["mamba", "attention", "mamba"] * 4},
}


def small_model(kind):
    config_class = transformers.CONFIG_MAPPING[kind]
    takes = inspect.signature(config_class.__init__).parameters
    sizes = {name: value for value, names in SMALL.items() for name in names.split() if name in takes}
    config = config_class(**sizes | OWN.get(kind, {}))
    makers = [transformers.AutoModel]
    if config_class in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not config.is_encoder_decoder:
        makers.insert(0, transformers.AutoModelForCausalLM)
    with torch.device("meta"):
        assert makers[0].from_config(config).num_parameters() < 200e6, "a size was left at its default"
    return makers[0].from_config(config, dtype=torch.float32).eval()


def held(value):
    """The bytes of all tensors in a cache."""
    if torch.is_tensor(value):
        return value.nbytes if value.dim() > 1 else 0
    if isinstance(value, dict):
        return held(list(value.values()))
    if isinstance(value, list | tuple):
        return sum(map(held, value))
    return held(vars(value)) if type(value).__module__.endswith("cache_utils") else 0


def allocated(model):
    tokens = torch.ones(2, TOKENS, dtype=torch.long)
    inputs = {"input_ids": tokens}
    if model.config.model_type == "whisper":
        inputs = {"input_features": torch.zeros(2, 80, 3000)}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = tokens
    weights = sum(tensor.nbytes for tensor in {t.data_ptr(): t for t in model.state_dict().values()}.values())
    with torch.no_grad():
        output = model(**inputs, use_cache=True)
    return {"weights": weights, "cache": held(output.get("past_key_values") or output.get("cache_params"))}


def convert(directory, architecture):
    import conversion
    import gguf

    class WithoutTokenizer(conversion.get_model_class(architecture)):
        model_arch = conversion.get_model_class(architecture).model_arch

        no_mtp = True

        def set_vocab(self):
            self.gguf_writer.add_tokenizer_model("none")
            self.gguf_writer.add_vocab_size(512)

    words = {"model": {"vocab": {str(number): number for number in range(512)}}, "added_tokens": []}
    (directory / "tokenizer.json").write_text(json.dumps(words))
    path, config = directory.with_suffix(".gguf"), json.loads((directory / "config.json").read_text())
    config = config | FOR_CONVERTER.get(directory.name, {})
    WithoutTokenizer(directory, gguf.LlamaFileType.MOSTLY_F16, path, eager=True, hparams=config).write()


for kind in sys.argv[4:]:
    try:
        model = small_model(kind)
        model.save_pretrained(TOP / kind)
        (TOP / f"{kind}.json").write_text(json.dumps(allocated(model)))
        convert(TOP / kind, type(model).__name__)
    except (Exception, SystemExit) as error:  # the tests name each file that is then missing
        print("FAILED", kind, repr(error)[:200], flush=True)
