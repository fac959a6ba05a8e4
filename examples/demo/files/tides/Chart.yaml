---
apiVersion: v2
name: tides
description: A web server with a generated password and a hook
version: 1.0.0
appVersion: "1.27"
