from typing import Any

from core import commands


class Command(commands.Command):
    help = "Download the encoder, unless it is here already, and print its folder."
    migrates_first = False

    def handle(self, *args: Any, **options: Any) -> str:
        from retrieval_api.embeddings import encoding

        encoding.encoder_key()
        return f"The encoder is in {encoding.encoder().folder}"
