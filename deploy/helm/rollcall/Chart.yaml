apiVersion: v2
name: rollcall
description: Tells a pipeline when a node rollout is really finished, and explains what is blocking it
version: 0.1.0
appVersion: 0.1.0
