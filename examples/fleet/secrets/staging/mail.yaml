apiVersion: v1
kind: Secret
metadata:
  name: mail
stringData:
  password: ENC[AES256_GCM,data:5kU59spt3vxyi5tk0XnCX6fuI6ia8A==,iv:apDMgjqMaYW7i5aOkOqdpzdygyFDVTwLqfHJ9vKnY40=,tag:2CNmy0Zo5Kt4q2cI1/Ctig==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBWVjBqcGFsS1U2a001ZXM0
        Uk90TkZ2Nk8xVXd2SWxRcktkd1AvR283V1FBCkg3L2J4VzZTU0ZoTm9xSy9LL1ly
        QmpvNTM1NFl3ZkIyV3FnSmVIMzhqck0KLS0tIGdUVU5DVjI0c2JwaVEvenRTLy9D
        Q01nckp5SWFUTEdGa0JUTUw4M3RKQ1UK4kWLdQ8CQN/7BA8wgPXXWxta2FZ+AIn7
        tWEc1r/fqy/JSvx+r7gFWDy9Stig0CL3VZo7y0w6iQdBJwu1F97sJg==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2027-01-04T05:51:40Z"
  mac: ENC[AES256_GCM,data:NcaCctZ74S1raFE2w1Pgk7W5SsDQpOaLaoTZQLwn7aFM2VGe9qZWMEXihT1aPKn67tjscbn0pImx3w75af+n3bB9M6NDpndhaqWRPP/KCtNp2A2LyWCFwnWXX9KbiBOBZIvhK/ck6Hkj84l6kYWDR81L1fD2hQjl1qyT1jBCYNo=,iv:10UWuo15L/iSr5Ic6YFjBsngGZK6DPFzwz8HTHuojLo=,tag:0um60S1Qj6MK+OZIvVlQGg==,type:str]
  version: 3.13.1
