ARG NODE_IMAGE=node:22-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/bin /app/bin
COPY --from=build /app/data /app/data
COPY --from=build /app/dist /app/dist
RUN ln -s /app/bin/dovetail.js /usr/local/bin/dovetail && ln -s /app/bin/cluster-autoscaler.js /cluster-autoscaler
USER 65532:65532
ENTRYPOINT ["dovetail"]
