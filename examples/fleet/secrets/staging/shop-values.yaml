database:
  password: ENC[AES256_GCM,data:6U4A6XLtluLQ4vJe/qJ4bpf+vXxy8s0S1jk=,iv:dg3JW8gtOWMAhoW+sMixX2rVMITRdTaCXb/Yh/o7U2k=,tag:BaqBplcouuW/6hfffjRwQQ==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB6UmZnczZSbHJOWXcyY2V4
        VDVqRjF5ejRjTmg0cC9BR2RVQkwzVUlhN1dVCk5taCtmVWg0b0R3MDZ4aElHSlNJ
        UXlLRzk0TzhOZGcrdWJuN2NBUEpveTQKLS0tIEY3RW44TmhtK2dvRFdXQmwwSFpz
        RktRbDNoQVBVYmMweHYzRDAvWkszYk0KtS3Fw9jraS/Sg07PIVDomtoQDn0+ZG+E
        SJ4MdDu8KI0wGGiA8z+7BI4CrP6tNF8QhQ7sl27gieJO9CZmfh1EWg==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1l22vzp7w6klm2e8a00m535hd7t9r0uv50s38umsu68sudllez3eq7kqyu2
  lastmodified: "2027-01-04T05:51:40Z"
  mac: ENC[AES256_GCM,data:WU6yFIkvfuDK7hkc4sk5KrM2DnGbh5m6dsuVXYM9I1EachGDywqEBqL1wnETGAJ/aWP+rKkuYVpStg84D7hvNQs4gcS8yx3gPTs6k+lsvzYkkbpKdRh/r6lif1QbcDgws+K90bSxQpe464+ifJlK54JSPmWo5i7ySA16TMfx/6U=,iv:/+DTZHUntSyyYRSoiIedge+mPKpe/pGO1WShnEuw2Ms=,tag:AVaQuNexwgAQeBIauFsTLA==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
