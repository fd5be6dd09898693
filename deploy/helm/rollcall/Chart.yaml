apiVersion: v2
name: rollcall
description: Tells a pipeline when a node rollout is really finished, and a person why it is not
version: 0.1.0
appVersion: 0.1.0
