apiVersion: v2
name: rollcall
description: Tells a pipeline when a node rollout is really finished, and explains what is blocking it
version: 0.2.0
appVersion: 0.2.0
