import json

import pytest


@pytest.fixture
def read_product(read_graphs):
    def read_properties(properties, **settings):
        document = {"@context": "https://schema.org", "name": "Kettle", **properties}
        (graph,) = read_graphs(json.dumps(document), "a.jsonld", **settings)
        return graph

    return read_properties


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"@type": "QuantitativeValue", "value": 1.2, "unitCode": "KGM"}, "size | 1.2 kg"),
        ({"value": 0, "unitCode": "CEL"}, "size | 0 °C"),
        ({"value": 3, "unitCode": "ZZ9"}, "size | 3 ZZ9"),
        ({"minValue": 1, "maxValue": 2, "unitText": "cups"}, "size | 1 to 2 cups"),
        ({"maxValue": 2, "unitCode": "LTR"}, "size | at most 2 l"),
        ({"@type": "MonetaryAmount", "value": 5, "currency": "EUR"}, "size | 5 EUR"),
        ({"currency": "EUR", "value": {"value": 5, "unitText": "day"}}, "size | 5 EUR per day"),
        ({"name": "Voltage", "value": 230, "unitCode": "VLT"}, "Voltage | 230 V"),
        ({"@type": "PropertyValue", "propertyID": "SKU", "value": "007"}, "SKU | 007"),
        ({"name": "Cordless", "value": False}, "Cordless | false"),
    ],
)
def test_value_node_becomes_one_tail(read_product, value, expected):
    assert read_product({"size": value}) == [f"Kettle | {expected}"]


OFFER = {
    "@type": "Offer",
    "price": "19.90",
    "priceCurrency": "EUR",
    "availability": "https://schema.org/InStock",
}


def test_single_offer_is_flattened(read_product):
    assert read_product({"offers": OFFER, "brand": {"@type": "Brand", "name": "Brew"}}) == [
        "Kettle | brand | Brew",
        "Kettle | price | 19.90 EUR",
        "Kettle | availability | InStock",
        "Brew | type | Brand",
    ]


def test_include_keeps_the_path_to_a_nested_predicate(read_product):
    properties = {"color": "red", "offers": [OFFER, {**OFFER, "price": 25}]}
    assert read_product(properties, include_predicates=("price",)) == [
        "Kettle | offers | offer 1",
        "Kettle | offers | offer 2",
        "offer 1 | price | 19.90 EUR",
        "offer 2 | price | 25 EUR",
    ]


def test_filter_applies_to_everything_nested(read_product):
    properties = {"color": "red", "offers": OFFER}
    assert read_product(properties, exclude_predicates=("offers",)) == ["Kettle | color | red"]
    assert read_product(properties, include_predicates=("https://schema.org/offers",)) == [
        "Kettle | price | 19.90 EUR",
        "Kettle | availability | InStock",
    ]
