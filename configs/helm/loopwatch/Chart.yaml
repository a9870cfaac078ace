apiVersion: v2
name: loopwatch
description: Finds Kubernetes operators that fail quietly, from their logs
type: application
version: 0.2.0
appVersion: 0.2.0
