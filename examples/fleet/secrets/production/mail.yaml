apiVersion: v1
kind: Secret
metadata:
  name: mail
stringData:
  password: ENC[AES256_GCM,data:i9P1RtyZUCcQm5jQivsyQ3yWoIpHyepB+Q==,iv:EglhQtkH9ZbSDHP8l05+aGB3pHToI5OEbRr5ev/anoM=,tag:gemfYM+BMBhUuNNTY4b9Bw==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBzZzh4VW53RWFpdHRmd25q
        UDhvbnp6OEx3U1JzV2E3UG5UYlZqNU43ZVJRCnoxNGdLeDFhUldEeDI5M084dmtI
        bXF4M3JzRjJtY0t3QTdZblZQekxhWjAKLS0tIDFKK3Y3RWx2emN5UmNtOEozdEtL
        alN1U29nS2MxR2EzWWU5dE03Z2kyVG8Klc3pf7sPV4WHgIuICkfVBjhIL339hfBY
        HirmbZutPl0Fy6x9Ccxn3wB62SEw6Jethxq3ot6Hf3fBr210btiKkw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2027-01-04T05:51:40Z"
  mac: ENC[AES256_GCM,data:MbLarso5h2OcbHgl3CmQPEIWFiRPb9YdMt+0VBqlPj5V4WaBztwjq7lGK7d9rxt+aBgN0xDPAdZssdL4ir4a+Oex4KE/2ycUmtxIKJnwMEQ7F4rMsEJ2CYoLGD/7Roww8B45R0yvYQoARe3Lhwoxk4UTBA9f4n+TYPVDLx9efnA=,iv:I21oOGu7t5DnIEZMXOBrMyTD506VdJOVmnfZR9O3Tf0=,tag:4HWXUDr+nTL5jfZ2kc98eQ==,type:str]
  version: 3.13.1
