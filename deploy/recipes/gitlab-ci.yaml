# Needs the variables ROLLCALL_TARBALL (the URL of your build), ROLLCALL_SERVER, VERSION and, masked,
# ROLLCALL_TOKEN.
wait-for-nodes:
  stage: .post
  image: buildpack-deps:bookworm-curl
  timeout: 1h
  script:
    - mkdir rollcall && curl -fsSL "$ROLLCALL_TARBALL" | tar -xz -C rollcall --strip-components 1
    - rollcall/bin/rollcall wait cluster/edge -n prod --version "$VERSION" --timeout 45m
      --label "$CI_JOB_URL" --junit rollcall.xml
  artifacts:
    when: always
    reports:
      junit: rollcall.xml
