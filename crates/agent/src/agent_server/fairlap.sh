#!/bin/bash
# Hands the command line to the judge, which is outside the sandbox.
export LC_ALL=C
line=$*
exec 3<>/dev/tcp/127.0.0.1/@PORT@ || exit 3
printf 'POST /@SECRET@/check HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s' "${#line}" "$line" >&3
while read -r header <&3 && [ "$header" != $'\r' ]; do :; done
read -r status <&3
cat <&3
exit "${status:-3}"
