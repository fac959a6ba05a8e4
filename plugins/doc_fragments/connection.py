# Copyright: The slipway.k8s contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig, as a path, a list of paths or a mapping. Several files are merged as kubectl merges them.
      - A path is one on the managed host. On a local connection a relative path is found as C(copy) finds files, and
        a file encrypted with Ansible Vault is decrypted. On other connections that holds for a relative path to an
        encrypted file.
      - Without it, E(KUBECONFIG), C(~/.kube/config) and the in-cluster ServiceAccount are tried in that order.
        None of them is read when O(host) comes with credentials of its own.
      - Can also be given as E(K8S_AUTH_KUBECONFIG).
    type: raw
  context:
    description: The kubeconfig's context to use. Can also be given as E(K8S_AUTH_CONTEXT).
    type: str
  host:
    description:
      - The API server's URL. Can also be given as E(K8S_AUTH_HOST).
      - A default for it, and the credentials beside that default, are not used by a task that gives its own
        O(kubeconfig) or O(context).
    type: str
  api_key:
    description: A bearer token, in place of the kubeconfig's user. Can also be given as E(K8S_AUTH_API_KEY).
    type: str
  username:
    description: The user for basic authentication. Can also be given as E(K8S_AUTH_USERNAME).
    type: str
  password:
    description: The password for basic authentication. Can also be given as E(K8S_AUTH_PASSWORD).
    type: str
  validate_certs:
    description:
      - Whether to verify the server's certificate. It is verified unless this or the kubeconfig says otherwise.
      - Can also be given as E(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: Path of the certificate authority to trust. Can also be given as E(K8S_AUTH_SSL_CA_CERT).
    type: str
    aliases: [ssl_ca_cert]
  client_cert:
    description: Path of a client certificate. Can also be given as E(K8S_AUTH_CERT_FILE).
    type: str
    aliases: [cert_file]
  client_key:
    description: Path of the client certificate's key. Can also be given as E(K8S_AUTH_KEY_FILE).
    type: str
    aliases: [key_file]
  proxy:
    description:
      - URL of a proxy to the API server, in place of the kubeconfig's C(proxy-url) and E(HTTPS_PROXY).
      - Can also be given as E(K8S_AUTH_PROXY).
    type: str
  no_proxy:
    description:
      - Comma-separated hosts, domains and networks to reach directly, in place of E(NO_PROXY).
      - Can also be given as E(K8S_AUTH_NO_PROXY).
    type: str
  proxy_headers:
    description: Headers for the proxy. Each can also be given as C(K8S_AUTH_PROXY_HEADERS_<NAME>).
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  persist_config:
    description:
      - Write a token that the kubeconfig's C(auth-provider) has renewed back to the file.
      - Can also be given as E(K8S_AUTH_PERSIST_CONFIG).
    type: bool
  reuse_credentials:
    description:
      - Whether to use the credential that the kubeconfig's exec plugin gave to another task of this run in the last
        minute. This is on unless it is set to V(false), and only concerns tasks that run in the controller's process.
      - Set it to V(false) on the first task after one that changes the login, such as C(gcloud auth login). That task
        runs the plugin again, and no later task gets the earlier credential.
      - Can also be given as E(K8S_AUTH_REUSE_CREDENTIALS).
    type: bool
  impersonate_user:
    description: The user to act as. Can also be given as E(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: The groups to act as. Can also be given, comma-separated, as E(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
  cluster:
    description:
      - Any of the connection options above and O(request_timeout), as one mapping that can be kept in a variable.
      - It wins over C(module_defaults) and the environment. An option that the task also gives by itself wins over it.
    type: dict
  request_timeout:
    description: Seconds for one request, from connecting to its last byte. A write gets 1.2 times as long.
    type: float
    default: 30
  progress:
    description:
      - Print a line to standard error every few seconds while the task is retrying or waiting.
      - That is possible on a local connection without C(become) or C(async). C(no_log) turns it off.
    type: bool
    default: true
  controller_input:
    description: Private. The action plugin passes the task to the module in it.
    type: str
attributes:
  action:
    description: Has an action plugin, which on a local connection does all the work in the controller's process.
    support: full
  async:
    description: Can be used with the C(async) keyword.
    support: full
  check_mode:
    description: Can run in check mode, and then writes nothing.
    support: full
requirements:
  - Python 3.9 or later
  - kubernetes >= 28.1.0, with the urllib3 and websocket-client that it brings
  - PyYAML >= 5.4.1
"""
