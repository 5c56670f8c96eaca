"""Signs and verifies Agent Cards with the official SDK: one JSON request and one JSON reply a line."""

import json
import sys

from a2a.client.card_resolver import parse_agent_card
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.utils import signing

for line in sys.stdin:
    request = json.loads(line)
    card = parse_agent_card(request["card"])
    if "privateKey" in request:
        header = {"alg": "ES256", "typ": "JOSE", "kid": "python", "jku": None}
        reply = agent_card_to_dict(signing.create_agent_card_signer(request["privateKey"], header)(card))
    else:
        verify = signing.create_signature_verifier(lambda kid, jku: request["publicKey"], ["ES256"])
        try:
            verify(card)
            reply = True
        except signing.SignatureVerificationError:
            reply = False
    print(json.dumps(reply))
