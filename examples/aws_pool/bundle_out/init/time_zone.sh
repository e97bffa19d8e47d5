#!/bin/bash
set -euo pipefail
ln -sf /usr/share/zoneinfo/UTC /etc/localtime
