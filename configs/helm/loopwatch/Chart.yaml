apiVersion: v2
name: loopwatch
description: Finds Kubernetes operators that fail quietly, from their logs
type: application
version: 0.1.0
appVersion: 0.1.0
