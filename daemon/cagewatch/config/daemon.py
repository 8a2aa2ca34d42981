"""The [daemon] section."""

import re
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cagewatch.config.fields import ConfigPath, Count, Section
from cagewatch.runtime import CONTROL_SOCKET
from cagewatch_client.protocol import DEFAULT_ENDPOINT

OFF = "off"
DATA_DIR = Path("data")


def host_and_port(address: str) -> tuple[IPv4Address, int]:
    match = re.fullmatch(r"([\d.]+):(\d+)", address.replace("localhost", "127.0.0.1"))
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError("give an IPv4 address and a port from 1 to 65535, such as 127.0.0.1:9556")
    return IPv4Address(match[1]), int(match[2])


class DaemonConfig(Section):
    publish: str = DEFAULT_ENDPOINT
    replay: str | None = None
    previews: str | None = None
    metrics: str = "127.0.0.1:9556"
    data_dir: Annotated[ConfigPath, Field(validate_default=True)] = DATA_DIR
    control: ConfigPath | None = None
    secret_key: ConfigPath | None = None
    allowed_keys: ConfigPath | None = None
    workers: Count | None = None
    min_free_gb: Annotated[float, Field(strict=True, ge=0, le=1e6)] = 5.0

    @field_validator("publish", "replay", "previews")
    @classmethod
    def _endpoint(cls, endpoint: str | None, info: ValidationInfo) -> str | None:
        if endpoint is None or (endpoint == OFF and info.field_name != "publish"):
            return endpoint
        if re.fullmatch("ipc://.+", endpoint):
            return endpoint
        if not endpoint.startswith("tcp://"):
            raise ValueError(f"write it like {DEFAULT_ENDPOINT} or ipc:///run/cagewatch/stream")
        return "tcp://{}:{}".format(*host_and_port(endpoint.removeprefix("tcp://")))

    @field_validator("metrics")
    @classmethod
    def _address(cls, address: str) -> str:
        if address != OFF:
            host_and_port(address)
        return address

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if (self.secret_key is None) != (self.allowed_keys is None):
            raise ValueError("give both secret_key and allowed_keys, or neither")
        if self.replay_endpoint == self.publish:
            raise ValueError("publish and replay need an address each")
        if self.previews_endpoint and self.previews_endpoint in (self.publish, self.replay_endpoint):
            raise ValueError("previews need an address of their own")
        for endpoint in filter(None, (self.publish, self.replay_endpoint, self.previews_endpoint)):
            if not endpoint.startswith(("ipc://", "tcp://127.")) and not self.secret_key:
                raise ValueError(
                    f"{endpoint} is open to the network, so it needs secret_key and allowed_keys under "
                    "[daemon]. Make them with `cagewatch keys`, or use 127.0.0.1"
                )
        return self

    @property
    def replay_endpoint(self) -> str | None:
        """None when replay is off."""
        if self.replay:
            return None if self.replay == OFF else self.replay
        if self.publish.startswith("ipc://"):
            return f"{self.publish}-replay"
        host, port = host_and_port(self.publish.removeprefix("tcp://"))
        if port == 65535:
            raise ValueError("replay takes the port after that of publish; choose a lower one")
        return f"tcp://{host}:{port + 1}"

    @property
    def previews_endpoint(self) -> str | None:
        """None when previews are off. By default on any free port, which the status names."""
        if self.previews:
            return None if self.previews == OFF else self.previews
        if self.publish.startswith("ipc://"):
            return f"{self.publish}-previews"
        return f"{self.publish.rpartition(':')[0]}:*"

    @property
    def control_path(self) -> Path:
        return self.control or self.data_dir / CONTROL_SOCKET
