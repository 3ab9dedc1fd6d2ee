"""A client for tbhub, the TensorBoard service for a cluster."""

from tbhub.board import Board, Frame
from tbhub.client import Client
from tbhub.errors import Error
from tbhub.upload import Upload

__all__ = ["Board", "Client", "Error", "Frame", "Upload"]
