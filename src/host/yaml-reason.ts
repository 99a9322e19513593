/** js-yaml's reasons end with the name of the alias or tag, and an unquoted password can pass for one. */
export function safeYamlReason(reason: string): string {
  return reason.replace(/(alias|handle) ".*|(?<=characters|malformed): .*| !<.*/s, "$1");
}
