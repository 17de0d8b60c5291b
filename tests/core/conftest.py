import pytest


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """Return the directories of tiny random backbones, by name.

    `t5_gated` has the architecture of T5 v1.1 and FLAN-T5.
    """
    from tests.support.tiny_backbones import save_tiny_bart, save_tiny_t5

    root = tmp_path_factory.mktemp("backbones")
    gated_settings = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "d_kv": 12}
    return {
        "t5": str(save_tiny_t5(root / "t5")),
        "t5_gated": str(save_tiny_t5(root / "t5_gated", num_decoder_layers=3, **gated_settings)),
        "bart": str(save_tiny_bart(root / "bart", scale_embedding=True)),
    }
