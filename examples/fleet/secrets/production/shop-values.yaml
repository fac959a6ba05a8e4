database:
  password: ENC[AES256_GCM,data:pCIxHXWtX9BmIpH96KIwSONyBM7YGySHhaAGct8=,iv:Sz/88EorE/6cSHGt4bzUiCBMZfL1E+5QQNP2e475Y80=,tag:QZ6OlIvjfUCPIrDDV5Ws5g==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzWEJQYVlkVHQ3ZlBDZ0hn
        b0wwVFltaWlkSXgwV00vajBZSWU1TE40WkVNCm93MTFEdWVuRGhhQzZzaFR1S3Rq
        aFNrUjhteWlaVU5zVkhPeThWTEEydmcKLS0tIGRZTDU1ZlVVRFM2QmJGR1BxdTNQ
        OFBwYVRtOGppSkkzWWxDVndrdE5uN0kK7gkOx4TBaReVWJr/VY6oq8dFi52LfWAj
        Xds3rVwXTEYlUTxI13XA0jZnQiJFSwQMiAMUmer7As08gzMzQrndTw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
  lastmodified: "2027-01-04T05:51:40Z"
  mac: ENC[AES256_GCM,data:dPImXhWE0/cGHc7D2T7imf/Vtt3R752dZZCl+M5aTgJygC6oRKVsx1RaV7vBucz3snjrYLqMd8ke0JIztdSr+BropfAeym7xVVLvQPDdQMiATaj6FHcpQHY36dhplZWvzyih3iR6L2PJCie8SDW3lpAro1Mp+p/RvR1gQ2or5do=,iv:AY4+E9b2q0KSSunK9/wnEXof3IouqAfziTvYYinYu+I=,tag:AYyuBzU8UVtQmju25n2taA==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
