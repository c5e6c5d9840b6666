version: 1
targets: [toy:1]
stages:
  frontend: {uses: triton.frontend}
  ttir: {uses: triton.ttir, needs: frontend}
  listing: {uses: toy.listing, needs: ttir}
  idle-cores: {uses: idle-cores, needs: listing}
