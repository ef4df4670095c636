"""The web application. It loads the model in the background, so that pages open at once."""

import logging
import os
import threading
import time

from django.core.wsgi import get_wsgi_application
from django.db import connection

from shipsight.processes import exit_with_parent

RETRY_SECONDS = 30

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shipsight.settings")
application = get_wsgi_application()


def _warm_up() -> None:
    from core.jobs import request_training
    from kb.models import Image
    from retrieval_api.readiness import warm_up

    obstacle = None
    while True:
        try:
            warm_up()
            if obstacle is not None and Image.objects.exists():
                request_training()  # Whatever kept search back has failed the embedding too.
            return
        except Exception as error:
            if str(error) != obstacle:
                logging.getLogger(__name__).error("Search is not ready: %s", error)
            obstacle = str(error)
        finally:
            connection.close()
        time.sleep(RETRY_SECONDS)


exit_with_parent()
threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
