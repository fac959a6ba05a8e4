---
apiVersion: v2
name: shop
description: A web server that has a password
version: 1.0.0
