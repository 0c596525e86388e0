# The employees, products and business units of Maier et al., reconstructed from their slides.
schema:
  entities:
    Employee: [Competence, Salary]
    Product: [Success]
    BusinessUnit: [Revenue, Budget]
  relationships:
    Develops: {participation: {Employee: many, Product: many}}
    Funds: {participation: {Product: one, BusinessUnit: many}}
dependencies:
  - "[Employee].Competence -> [Employee].Salary"
  - "[Product, Develops, Employee].Competence -> [Product].Success"
  - "[BusinessUnit, Funds, Product].Success -> [BusinessUnit].Revenue"
  - "[BusinessUnit].Revenue -> [BusinessUnit].Budget"
  - "[Employee, Develops, Product, Funds, BusinessUnit].Budget -> [Employee].Salary"
