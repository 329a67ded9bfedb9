"""`labelshift app`."""

import socket

import click

from labelshift import paths
from labelshift.errors import InputError


@click.command("app", context_settings={"show_default": True})
@click.option(
    "--port", type=click.IntRange(1, 65535), help="[default: the first free one from 8501]"
)
@click.option("--address", default="127.0.0.1", help="Use 0.0.0.0 to let other machines in.")
def command(port: int | None, address: str) -> None:
    """Serve the app."""
    _check_can_listen(address, port or 0)
    from streamlit.web.cli import main as streamlit

    flags = ["--server.address", address, *(["--server.port", str(port)] if port else [])]
    if address in ("0.0.0.0", "::", ""):
        # Without a name to print, Streamlit would ask an outside host for this machine's address.
        flags += ["--browser.serverAddress", socket.gethostname()]
    streamlit(["run", str(paths.app_root() / "app.py"), *flags], prog_name="streamlit")


def _check_can_listen(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot serve on {address}{f', port {port}' if port else ''}: {error.strerror}. "
            "Choose another --port or --address."
        ) from error
