FROM node:24-slim AS build
WORKDIR /parley
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /parley/node_modules /opt/parley/node_modules
COPY --from=build /parley/dist /opt/parley/dist
COPY package.json LICENSE /opt/parley/
COPY schema /opt/parley/schema
RUN chmod +x /opt/parley/dist/cli/main.js \
  && ln -s /opt/parley/dist/cli/main.js /usr/local/bin/parley \
  && install -d -o node -g node /data
USER node
# parley.yaml is read from here, and the default store is kept here.
WORKDIR /data
VOLUME /data
# A container's loopback cannot be reached. On this address Parley starts only with auth or --anonymous.
ENV PARLEY_HOST=0.0.0.0
EXPOSE 8080
ENTRYPOINT ["parley"]
CMD ["gateway"]
